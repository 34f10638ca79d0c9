"""LIBLINEAR's and LIBSVM's model files."""
