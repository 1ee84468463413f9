"""What a server does, in no particular transport or version. `docs/architecture.md` has its layers."""
