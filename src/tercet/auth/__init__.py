"""Who a bearer token stands for: fixed tokens, an issuer's tokens, or Tercet's own sign-in."""
