"""Taking, pricing, shipping and exporting orders."""
