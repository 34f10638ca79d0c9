"""Can the classes be separated? These modules search for witnesses, and `certificates.separation` checks them."""
