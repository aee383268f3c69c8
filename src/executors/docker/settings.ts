import * as z from 'zod';
import { absolutePath, duration } from '../../formats/setting-values.ts';
import { CONTAINER_SETTINGS } from '../definition.ts';

export const dockerSettings = z.strictObject({
  ...CONTAINER_SETTINGS,
  socket: absolutePath.default('/var/run/docker.sock'),
  network: z.string().default('host'),
  poll_interval: duration.default(1),
});

export type DockerSettings = z.output<typeof dockerSettings>;
