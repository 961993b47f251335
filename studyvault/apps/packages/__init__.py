"""Model packages in a study: their check, model to data, and entering an earlier lock's model again."""
