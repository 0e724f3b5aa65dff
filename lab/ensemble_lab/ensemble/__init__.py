"""Ensemble methods: bagging, random forests, extra trees and boosting."""
