ewt:
  path: pipeline/none
  files:
    propbank-release.tar.gz: tar:d4926a6f06e3a0ec4a50ee359b3fb9a37a7422bdbe7427870953f13371e68262
    UD_English-EWT.tar.gz: tar:b7d37e6379e78a297b545350a437bbbd7174fa0afb23c286cbfde7ccc87016d3
  rows: {train: 31180, dev: 3807, test: 3655}
srl_train:
  encoder: {name: sentence-transformers/all-MiniLM-L6-v2, path: pipeline/none}
  epochs: 4
