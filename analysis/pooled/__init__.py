"""The Step 3 model of Zhu et al. (2011): logistic models on one subset of the log markers of all teams."""
