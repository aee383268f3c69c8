import { TrainplaneError } from '../../../contract/errors.ts';
import { MANIFEST_FILE, type Manifest } from '../../../contract/manifest.ts';
import type { RemotePlay } from '../../../contract/openenv-play.ts';
import type { Split } from '../../../contract/operation.ts';
import type { Serving } from '../../../contract/serving.ts';
import type { Driver, ExternalDriver, HostedDriver } from '../../driver.ts';
import type { Traits } from '../../traits.ts';
import { DRIVERS } from './list.ts';

export function driverOf(manifest: Manifest): Driver {
  return DRIVERS.findLast((driver) => driver.claims(manifest)) ?? unknownDriver(`the protocol "${manifest.protocol}"`);
}

/** The drivers of other frameworks, by the names that `tp env import` takes. */
export const IMPORTERS = new Map(DRIVERS.flatMap(({ name, importFrom }) => (importFrom ? [[name, importFrom]] : [])));

export function isHosted(driver: Driver): driver is HostedDriver {
  return 'load' in driver;
}

/** How a job gets one split: from its own episode server, or from someone's URL. `label` names the environment in refusals. */
export function placementOf(
  manifest: Manifest,
  split: Split,
  label: string,
): { serving: Serving } | { url: string; play?: RemotePlay } {
  const driver = driverOf(manifest);
  if (isHosted(driver)) return { serving: servingOf(manifest, split, label) };
  if (!driver.urlOf) throw notHosted(driver, manifest, label);
  const url = driver.urlOf(manifest, split);
  if (!url) throw splitNotDeclared(driver, split, label);
  return { url, play: driver.playOf?.(manifest, split) };
}

/** Refuses an environment that an episode server cannot serve for this split. */
export function servingOf(manifest: Manifest, split: Split, label: string): Serving {
  const driver = driverOf(manifest);
  if (!isHosted(driver)) throw notHosted(driver, manifest, label);
  if (!driver.splitsOf(manifest).includes(split)) throw splitNotDeclared(driver, split, label);
  const { name, version, description, reward_range, max_steps, max_workers, timeouts } = manifest;
  const serving: Serving = {
    driver: driver.name,
    name,
    version,
    description,
    split,
    files: driver.contentsOf(manifest).splitFolders[split],
    ...driver.settingsOf(manifest, split),
    reward_range,
    sandbox_required: manifest.sandbox?.required ?? false,
    max_steps,
    max_workers,
    timeouts,
  };
  return driver.traitsOf(serving).needs.sandbox ? { ...serving, sandbox_required: true } : serving;
}

export function hostOf({ driver: name }: Serving): HostedDriver {
  return DRIVERS.filter(isHosted).find((driver) => driver.name === name) ?? unknownDriver(`the name "${name}"`);
}

export function traitsOf(serving: Serving): Traits {
  return hostOf(serving).traitsOf(serving);
}

function notHosted({ whyNotHosted }: ExternalDriver, { protocol }: Manifest, label: string): TrainplaneError {
  return new TrainplaneError(
    'protocol_unsupported',
    `${label} uses the protocol "${protocol}", and ${whyNotHosted}. Publish its tasks and verifier with "protocol: openenv".`,
  );
}

function splitNotDeclared(driver: Driver, split: Split, label: string): TrainplaneError {
  const why =
    split === 'eval' ? 'an evaluation never falls back on training tasks' : 'training never gets held-out tasks';
  return new TrainplaneError(
    'split_not_declared',
    `${label} declares no ${split} split, and ${why}. ${driver.howToDeclare(split)} its ${MANIFEST_FILE} and push a new version.`,
  );
}

function unknownDriver(what: string): never {
  throw new TrainplaneError(
    'protocol_unsupported',
    `This version of Trainplane has no driver with ${what}. Upgrade it.`,
  );
}
