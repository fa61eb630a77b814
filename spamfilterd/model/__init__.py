"""TF-IDF, logistic regression, the threshold and the model file. Knows nothing of mail."""
