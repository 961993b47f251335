"""Serial specimens: the parametric empirical Bayes rule, screening accuracy, and matched histories."""
