"""Round robins, and the ratings that follow from them."""
