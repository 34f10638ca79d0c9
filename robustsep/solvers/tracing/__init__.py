"""Follow the answer along rising values of C, keeping what one value has computed for the next."""
