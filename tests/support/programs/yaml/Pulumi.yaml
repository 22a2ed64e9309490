name: yaml
runtime: yaml
