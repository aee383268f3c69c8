import type { Driver } from '../../driver.ts';
import { sourceDriver } from '../../sources/driver.ts';
import { harbor } from '../harbor/driver.ts';
import { image } from '../image/driver.ts';
import { native } from '../native/driver.ts';
import { openEnv } from '../openenv/framework.ts';
import { reasoningGym } from '../reasoning-gym/framework.ts';
import { remote } from '../remote/driver.ts';
import { verifiersLibrary } from '../verifiers/framework.ts';

/** Where two claim a manifest, the later one has it. */
export const DRIVERS: readonly Driver[] = [
  native,
  remote,
  image,
  sourceDriver(reasoningGym),
  sourceDriver(verifiersLibrary),
  sourceDriver(openEnv),
  harbor,
];
