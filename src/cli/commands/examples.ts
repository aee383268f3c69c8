import type { AddHelpTextContext, Command } from 'commander';

const FIRST_STEPS = `
tp demo
tp init my-project
tp new my-agent
tp submit my-agent --environment sums --then eval --wait`;

/** Each line belongs to the command that it starts with. A group's help shows the first of each of its commands. */
const EXAMPLES = `
tp demo
tp init my-project
tp new my-agent
tp new my-agent --method trl/grpo
tp ls
tp methods
tp methods trl/grpo
tp validate my-agent
tp recipe upgrade my-agent
tp runtime ls
tp runtime install trl/grpo
tp runtime install trl/grpo --with vllm
tp runtime install trl/grpo --with wandb
tp runtime install trl/grpo --torch-backend cu126
tp submit my-agent --environment sums --then eval --wait
tp submit my-agent --profile h200:8 --environment alice/calculator-tasks@1.0.0
tp submit my-agent --environment sums --set 'train=python3 train.py --fast' --dry-run
tp submit my-agent --environment sums --tasks mixed.json
tp sweep my-agent --environment sums --set-grid learning_rate=1e-6,1e-5 --set-grid beta=0,0.04
tp rollout --environment sums --model-url http://localhost:8000/v1 --model my-model --samples 8 --wait
tp eval my-agent --run-id run-k3v9x2m7qd --step best
tp eval my-agent --environment sums --run-id run-k3v9x2m7qd --wait
tp eval --environment sums --model-url http://localhost:8000/v1 --model my-model --secret MODEL_KEY
tp export my-agent --run-id run-k3v9x2m7qd --wait
tp job ls
tp job ls --state failed --exp my-agent
tp job ls --user alice --since 7d
tp job ls --sweep sweep-m4t7c2x9rb
tp job status run-k3v9x2m7qd
tp job logs
tp job logs run-k3v9x2m7qd -n 50 --no-follow
tp job metrics run-k3v9x2m7qd --key reward
tp job metrics --csv -o metrics.csv
tp job metrics --key platform:reward --csv
tp job rewards run-k3v9x2m7qd
tp job rewards --components --groups
tp job tasks run-k3v9x2m7qd
tp job tasks --mixed -o mixed.json
tp job samples run-k3v9x2m7qd --max-reward 0
tp job samples --fault
tp job stop run-k3v9x2m7qd
tp job stop-sweep sweep-m4t7c2x9rb
tp job cancel-all --queued
tp job cancel-all --user alice --yes
tp job resume run-k3v9x2m7qd --wait
tp job rescore run-k3v9x2m7qd --environment sums@1.1.0 --wait
tp job download run-k3v9x2m7qd -o checkpoint
tp job delete run-k3v9x2m7qd
tp job clean --older-than 30d --state failed,stopped --dry-run
tp job share run-k3v9x2m7qd alice bob
tp compare run-k3v9x2m7qd run-p8w4n6h2tz
tp console
tp console run-k3v9x2m7qd --no-open
tp env init environments/sums
tp env init environments/aqua --from test.json
tp env init environments/mine --from questions.csv --split train
tp env import reasoning-gym leg_counting environments/legs
tp env import openenv OpenEnv/envs/connect4_env environments/connect4
tp env import verifiers ./my_env environments/my-env
tp env check environments/sums -n 100
tp env check environments/sums --save
tp env filter sums corpus.jsonl -o clean.jsonl
tp env serve environments/sums --port 8000
tp env push environments/sums
tp env ls
tp env show alice/calculator-tasks@1.0.0
tp env share sums bob
tp env share sums bob --grant train+eval
tp rubric push helpfulness.yaml
tp rubric try helpfulness --prompt 'What is 2 + 3?' --reply 'It is 5.'
tp rubric ls
tp rubric show helpfulness
tp rubric share helpfulness --everyone
tp dataset push dialogues v2 data/dialogues
tp dataset from-run run-k3v9x2m7qd solved v1 --format sft --min-reward 1
tp dataset from-run run-k3v9x2m7qd pairs v1 --format dpo
tp dataset ls
tp dataset show dialogues@v2
tp dataset share dialogues alice bob
tp volume push notes data/notes --replace
tp volume ls
tp volume empty notes --yes
tp volume rm notes --dry-run
tp volume share notes bob --revoke
tp plugin publish plugins/losses
tp plugin install alice/losses@1.0.0 --exp my-agent
tp plugin remove losses --exp my-agent
tp plugin rm losses@1.0.0 --yes
tp dataset rm corpus@v1 --yes
tp env rm arithmetic@1.0.0 --dry-run
tp rubric rm helpful --yes
tp storage
tp admin storage --user bob
tp plugin ls
tp plugin show alice/losses
tp plugin share losses --everyone
tp login --server https://trainplane.example
tp login --no-browser
tp logout
tp status
tp profiles
tp secret set HF_TOKEN
tp secret ls
tp secret rm HF_TOKEN
tp webhook add
tp webhook add https://hooks.example/runs --only run.ended
tp webhook ls
tp webhook test 3f9a1c07be52
tp webhook rm 3f9a1c07be52
tp token create --label laptop
tp token create --label ci --expires 30d
tp token ls
tp token revoke 3f9a1c07be52
tp admin user-add alice
tp admin user-add prometheus --role viewer
tp admin users
tp admin identity link alice 248289761001
tp admin identity ls
tp admin identity unlink alice
tp admin set-role alice admin
tp admin set-quota alice --gpus 8 --daily-gpu-hours none
tp admin group-add rl-team alice bob
tp admin group-remove rl-team bob
tp admin groups
tp admin set-quota vision --profile h200 --gpus 16
tp admin set-quota alice --priority 5 --profiles cpu,h200 --jobs default
tp admin maintenance drain --reason "driver upgrade" --wait
tp admin maintenance status
tp admin maintenance resume
tp admin usage --since 30d
tp admin usage --since 2030-01-01 --until 2030-02-01 --by group -o january.csv
tp admin disable alice
tp admin transfer alice rl-team --dry-run
tp admin enable alice
tp admin audit --user alice -n 20
tp doctor
tp doctor --profile h200:16 --method trl/grpo
tp server start
tp server start --host 0.0.0.0 --port 8470 --foreground
tp server stop
tp server backup all.tar.gz
tp server restore all.tar.gz
tp server compact
tp server status
tp completion bash`;

/** The end of a command's `--help`. */
export function examplesText({ command }: AddHelpTextContext): string {
  const [program = 'tp'] = pathOf(command);
  const lines = command.parent ? examplesOf(command) : FIRST_STEPS.trim().split('\n');
  return ['', 'Examples:', ...lines.map((line) => `  ${line.replace('tp', program)}`)].join('\n');
}

function examplesOf(command: Command): string[] {
  if (command.commands.length > 0) return command.commands.flatMap((one) => examplesOf(one).slice(0, 1));
  const start = `tp ${pathOf(command).slice(1).join(' ')} `;
  return EXAMPLES.split('\n').filter((line) => `${line} `.startsWith(start));
}

function pathOf(command: Command): string[] {
  return [...(command.parent ? pathOf(command.parent) : []), command.name()];
}
