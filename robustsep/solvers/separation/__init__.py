"""The search for witnesses of separation. `certificates.separation` checks them."""
