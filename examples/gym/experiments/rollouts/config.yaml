# Plays the split in NeMo Gym, against any chat completions server. Submit it from a Python that has nemo-gym,
# with --env-var MODEL_URL=http://host:8000/v1 --env-var MODEL_NAME=<the name that it serves>.
train: sh collect.sh train
eval: sh collect.sh validation
