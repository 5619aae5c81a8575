"""scikit-learn faces over the engine."""
