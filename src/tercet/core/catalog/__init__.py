"""What is offered: providers, and the catalog that is built from them."""
