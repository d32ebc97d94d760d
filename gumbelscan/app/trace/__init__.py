"""`trace`: drawing tracings in the browser, while a model learns from them."""
