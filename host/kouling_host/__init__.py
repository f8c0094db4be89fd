"""The workstation side: corpora, clustering, training, adaptation, export and evaluation."""
