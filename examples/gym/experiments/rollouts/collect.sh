# A rollout that faults is left out, and listed in rollouts_failures.jsonl.
exec python3 -m tuneplane._methods.ray_cluster \
  gym eval run --config gym.yaml --split "$1" --output "$TUNEPLANE_OUT_DIR/rollouts.jsonl" \
  --model-type vllm_model --model-url "$MODEL_URL" --model "$MODEL_NAME" --model-api-key none \
  +route_failures_to_sidecar=true
