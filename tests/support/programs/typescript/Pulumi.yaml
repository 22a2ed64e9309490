name: typescript
runtime: nodejs
