"""The resolver: from candidates to the versions, evidence and proposals that they make."""
