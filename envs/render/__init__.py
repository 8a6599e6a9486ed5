"""Positions as pictures. Each game describes shapes, and these modules render them."""
