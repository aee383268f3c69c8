import * as z from 'zod';
import { COMMON_KEYS, type Complain, type Manifest } from '../../contract/manifest.ts';
import { DRIVERS } from '../drivers/catalog/list.ts';
import { driverOf } from '../drivers/catalog/lookup.ts';

const driversKeys = [...new Set(DRIVERS.flatMap(({ keys }) => Object.keys(keys)))];

/** `environment.yaml`: the keys that every environment has, and those of every driver. */
export const manifestSchema: z.ZodType<Manifest> = z
  .strictObject({ ...COMMON_KEYS, ...(Object.fromEntries(driversKeys.map((key) => [key, schemaOf(key)])) as object) })
  .superRefine((manifest, context) => {
    const complain: Complain = (key, message) => context.addIssue({ code: 'custom', path: [key], message });
    const driver = driverOf(manifest);
    driver.checkManifest?.(manifest, complain);
    for (const key of driversKeys.filter((one) => one in manifest && !(one in driver.keys))) {
      const owner = DRIVERS.find(({ keys }) => key in keys)?.selectedBy(key);
      if ('source' in driver.keys && owner === driver.selectedBy(key))
        complain(key, '"source" stands in place of this key. Remove one of the two.');
      else complain(key, `this key belongs to "${owner}". Change the manifest to that, or remove the key.`);
    }
  });

function schemaOf(key: string): z.core.$ZodType {
  const [first, ...others] = [
    ...new Set(DRIVERS.flatMap(({ keys }) => keys[key] ?? [])),
  ] as z.ZodOptional<z.ZodObject>[];
  if (!first) throw new Error(`No driver has the key ${key}.`);
  if (others.length === 0) return first;
  return z.discriminatedUnion('kind', [first.unwrap(), ...others.map((other) => other.unwrap())]).optional();
}
