name: python
runtime: python
