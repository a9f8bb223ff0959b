# Stages on more than one machine. `pairflow deploy` registers this; docs/flows.md has the steps.
name: pairflow

pull:
  - prefect.deployments.steps.git_clone:
      repository: "{{ $PAIRFLOW_REPOSITORY }}"  # each worker's own setting
      commit_sha: "{{ $PAIRFLOW_COMMIT }}"  # set for each run

deployments:
  - name: cpu
    description: Runs one stage. `pairflow run --workers` calls it.
    entrypoint: flows/stage.py:stage
    work_pool: {name: pairflow, work_queue_name: cpu}
  - name: gpu
    description: Runs one stage that trains or tags. `pairflow run --workers` calls it.
    entrypoint: flows/stage.py:stage
    work_pool: {name: pairflow, work_queue_name: gpu}
