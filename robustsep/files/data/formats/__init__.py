"""One reader for each kind of file. Each gives a Table or a SparseFile, and knows nothing of features and coding."""
