"""The extractor: from turns to candidate facts whose quotes have been checked."""
