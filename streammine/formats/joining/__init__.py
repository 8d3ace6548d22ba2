"""Brings the line items of each order together. The basket log nets them."""
