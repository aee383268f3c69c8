// The experiment trackers, such as W&B, that a framework can be told to report to, and the packages that they need.

import type { JsonObject } from '../contract/json.ts';
import { settingOf } from './extras.ts';
import type { RuntimeDefinition } from './recipe.ts';

/** Any one of a tracker's packages will do. The first is the one to advise. */
const PACKAGES: Record<string, string[]> = {
  azure_ml: ['azureml-core'],
  clearml: ['clearml'],
  codecarbon: ['codecarbon'],
  comet_ml: ['comet-ml'],
  dagshub: ['dagshub'],
  dvclive: ['dvclive'],
  flyte: ['flytekit'],
  mlflow: ['mlflow', 'mlflow-skinny'],
  neptune: ['neptune', 'neptune-client'],
  swanlab: ['swanlab'],
  tensorboard: ['tensorboard', 'tensorboardX', 'tb-nightly'],
  trackio: ['trackio'],
  wandb: ['wandb'],
};

interface TrackerKeys {
  /** The key whose value is a tracker's name, or a list of them. */
  naming?: string;
  /** Keys that each turn on one tracker, when they are set to anything. */
  switches?: Record<string, string>;
}

/** By the distribution that a runtime is named after. */
export const TRACKER_KEYS: Record<string, TrackerKeys> = {
  trl: { naming: 'report_to' },
  unsloth: { naming: 'report_to' },
  verl: { naming: 'trainer.logger' },
  skyrl: { naming: 'trainer.logger' },
  axolotl: {
    switches: {
      use_wandb: 'wandb',
      wandb_project: 'wandb',
      use_mlflow: 'mlflow',
      mlflow_experiment_name: 'mlflow',
      use_tensorboard: 'tensorboard',
      use_comet: 'comet_ml',
      comet_project_name: 'comet_ml',
      use_trackio: 'trackio',
      trackio_project_name: 'trackio',
    },
  },
  'nemo-rl': {
    switches: {
      'logger.wandb_enabled': 'wandb',
      'logger.mlflow_enabled': 'mlflow',
      'logger.swanlab_enabled': 'swanlab',
      'logger.tensorboard_enabled': 'tensorboard',
    },
  },
};

/** The trackers that a training job turns on, each with the key that does. A profile's overrides win. */
export function trackersNeeded({ distribution }: RuntimeDefinition, config: JsonObject, overrides: string[]) {
  const { naming, switches = {} } = TRACKER_KEYS[distribution] ?? {};
  const setting = (key: string) => settingOf(key, config, overrides);
  const named = naming ? [setting(naming)].flat().map((tracker) => [naming, String(tracker)] as const) : [];
  return [...named, ...Object.entries(switches).filter(([key]) => setting(key))].flatMap(([key, tracker]) => {
    const packages = Object.hasOwn(PACKAGES, tracker) && PACKAGES[tracker];
    return packages ? { key, packages } : [];
  });
}
