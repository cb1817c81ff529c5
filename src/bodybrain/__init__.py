"""bodybrain"""
