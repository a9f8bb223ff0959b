# What docs/results.md checks against results/tables.json.
# `ahead`: in each pair, the first run beats the second. `not_ahead`: it does not.
# `at_least`: a run's test score reaches a figure.
papers:
  MAII:
    - claim: It reaches 77.77% accuracy on BQ
      at_least: [[bq-maii, accuracy, 0.7777]]
    - claim: It beats DSSM, ESIM and DIIN
      ahead: [[bq-maii, bq-dssm], [bq-maii, bq-esim], [bq-maii, bq-diin]]
    - claim: Each view helps
      ahead: [[bq-maii, bq-maii-no_word], [bq-maii, bq-maii-no_phrase], [bq-maii, bq-maii-no_whole]]
    - claim: The word view helps most
      ahead: [[bq-maii-no_phrase, bq-maii-no_word], [bq-maii-no_whole, bq-maii-no_word]]
    - claim: Max pooling does not help
      not_ahead: [[bq-maii-max_pooling, bq-maii]]
  MRIIM:
    - claim: It reaches an F1 of 91.61 on BQ's official split
      at_least: [[bq-mriim, f1, 0.9161]]
    - claim: It reaches that on a random split of BQ's training pairs
      at_least: [[bq_random-mriim, f1, 0.9161]]
    - claim: It reaches an F1 of 76.95 on CHIP 2018
      at_least: [[chip2018-mriim, f1, 0.7695], [chip2018-mriim-literal, f1, 0.7695]]
    - claim: BiLSTM and BiGRU < ABCNN < BiMPM < ESIM < MRIIM
      ahead: [[bq-abcnn, bq-bilstm], [bq-abcnn, bq-bigru], [bq-bimpm, bq-abcnn], [bq-esim, bq-bimpm], [bq-mriim, bq-esim]]
    - claim: It beats ESIM on CHIP 2018
      ahead: [[chip2018-mriim, chip2018-esim]]
    - claim: Self-attention and alternating co-attention each help
      ahead: [[bq-mriim, bq-mriim-no_self], [bq-mriim, bq-mriim-parallel], [bq-mriim, bq-mriim-parallel_only]]
    - claim: Both help on CHIP 2018 too
      ahead: [[chip2018-mriim, chip2018-mriim-no_self], [chip2018-mriim, chip2018-mriim-parallel], [chip2018-mriim, chip2018-mriim-parallel_only]]
  MSMM:
    - claim: It reaches 88.93% accuracy on WikiQA_3
      at_least: [[wikiqa_3-msmm, accuracy, 0.8893]]
    - claim: It beats its six baselines on WikiQA_3
      ahead:
        - [wikiqa_3-msmm, wikiqa_3-qa_cnn]
        - [wikiqa_3-msmm, wikiqa_3-qa_lstm]
        - [wikiqa_3-msmm, wikiqa_3-re2]
        - [wikiqa_3-msmm, wikiqa_3-esim]
        - [wikiqa_3-msmm, wikiqa_3-kablstm]
        - [wikiqa_3-msmm, wikiqa_3-ckann]
    - claim: It beats ESIM and QA-CNN on InsuranceQA_3 (here, a subset)
      ahead: [[insuranceqa_subset_3-msmm, insuranceqa_subset_3-esim], [insuranceqa_subset_3-msmm, insuranceqa_subset_3-qa_cnn]]
    - claim: Two stages, WordNet and roles each help
      ahead: [[wikiqa_3-msmm, wikiqa_3-msmm-last_stage], [wikiqa_3-msmm, wikiqa_3-msmm-no_wordnet], [wikiqa_3-msmm, wikiqa_3-msmm-no_srl]]
    - claim: Roles help most
      ahead: [[wikiqa_3-msmm-last_stage, wikiqa_3-msmm-no_srl], [wikiqa_3-msmm-no_wordnet, wikiqa_3-msmm-no_srl]]
    - claim: Interaction models beat representation models
      ahead: [[wikiqa_3-esim, wikiqa_3-qa_cnn], [wikiqa_3-esim, wikiqa_3-qa_lstm], [wikiqa_3-re2, wikiqa_3-qa_cnn], [wikiqa_3-re2, wikiqa_3-qa_lstm]]
    - claim: A role size of 30 and a hidden size of 300 are best (only `paper` has the sweeps)
      ahead: [[wikiqa_3-msmm, wikiqa_3-msmm-role_size_10], [wikiqa_3-msmm, wikiqa_3-msmm-hidden_500]]
