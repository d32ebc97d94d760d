"""From traced images to a model. Only this part needs scikit-learn."""
