import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cases, unlessRefused } from '../../../test/support/properties.ts';
import { grantOf, placeOnFreeGpus } from '../queue/placement.ts';
import { profile } from '../settings/profile.ts';
import { CPU_PROFILE } from '../settings/schema.ts';
import { resolveResources } from './resources.ts';

const shape = fc.record({ gpus_per_node: fc.integer({ min: 1, max: 8 }), nodes: fc.integer({ min: 1, max: 4 }) });
const siteProfiles = fc.tuple(shape, shape, shape).map(([a, b, c]) => ({
  cpu: CPU_PROFILE,
  h200: profile.parse({ ...a, series: 'h200', emulated: true }),
  h100: profile.parse({ ...b, series: 'h100', emulated: true }),
  real: profile.parse({ gpus_per_node: c.gpus_per_node }),
  slurm: profile.parse({ ...c, executor: 'slurm' }),
}));
type Profiles = typeof siteProfiles extends fc.Arbitrary<infer Value> ? Value : never;

const gpuProfile = fc.constantFrom(...(['h200', 'h100', 'real', 'slurm'] as const));
const request = fc
  .array(fc.tuple(gpuProfile, fc.integer({ min: 1, max: 8 })), { minLength: 1, maxLength: 3 })
  .map((pools) => pools.map(([name, count], index) => `role${index}=${name}:${count}`));

const resolve = (flags: string[], profiles: Profiles) =>
  unlessRefused(() => resolveResources({ profiles: flags }, { profiles, default_profile: 'cpu' }), /\w.*\./);

test('a count is granted exactly, if it is a part of one node or whole nodes, and is otherwise refused', () => {
  const property = fc.property(siteProfiles, gpuProfile, fc.nat(34), (profiles, name, count) => {
    const { gpus_per_node: perNode, nodes } = profiles[name];
    const fits = count > 0 && count <= perNode * nodes && (count < perNode || count % perNode === 0);
    const resources = resolve([`${name}:${count}`], profiles);
    const expected = { gpus: count, nodes: Math.ceil(count / perNode), gpus_per_node: Math.min(count, perNode) };
    if (fits) expect(resources).toMatchObject(expected);
    else expect(resources).toBeUndefined();
  });
  fc.assert(property, cases(300));
});

test('any flags are refused, or give a job that the idle site can hold', () => {
  const piece = fc.constantFrom('h200', 'real', 'cpu', '__proto__', 'a=', 'b=', '=', ':', ':2', '0', '-1', '1e1', ' ');
  const flag = fc.array(fc.oneof({ weight: 9, arbitrary: piece }, fc.string({ unit: 'binary' })), { maxLength: 4 });
  const flags = fc.array(
    flag.map((pieces) => pieces.join('')),
    { maxLength: 2 },
  );
  const property = fc.property(siteProfiles, flags, (profiles, given) => {
    const resources = resolve(given, profiles);
    if (resources) expect(placeOnFreeGpus(resources, new Set())).toHaveLength(resources.gpus);
  });
  fc.assert(property, cases(300));
});

test('jobs that are placed one after another get what they asked for, and never the same GPU or index', () => {
  const property = fc.property(siteProfiles, fc.array(request, { size: 'medium' }), (profiles, requests) => {
    const [gpus, indexes]: [string[], number[]] = [[], []];
    for (const flags of requests) {
      const resources = resolve(flags, profiles);
      const placed = resources && placeOnFreeGpus(resources, new Set(gpus));
      if (!placed) continue;
      expect(placed).toHaveLength(flags.reduce((sum, flag) => sum + Number(flag.split(':')[1]), 0));
      indexes.push(...grantOf(placed, resources, indexes).indexes);
      gpus.push(...placed);
    }
    for (const held of [gpus, indexes]) expect(new Set<unknown>(held).size).toBe(held.length);
    for (const series of ['h200', 'h100'] as const) {
      const { gpus_per_node, nodes } = profiles[series];
      expect(gpus.filter((gpu) => gpu.startsWith(series)).length).toBeLessThanOrEqual(gpus_per_node * nodes);
    }
  });
  fc.assert(property, cases(25));
});

test('any values in a profile are refused, or make one whose own default can be held', () => {
  const value = fc.oneof(fc.integer({ min: -1, max: 4 }), fc.boolean(), fc.jsonValue({ maxDepth: 1 }));
  const values = fc.record(
    {
      gpus_per_node: fc.oneof({ weight: 4, arbitrary: fc.nat(3) }, value),
      nodes: fc.oneof({ weight: 4, arbitrary: fc.integer({ min: 1, max: 2 }) }, value),
      emulated: fc.oneof({ weight: 4, arbitrary: fc.boolean() }, value),
      executor: fc.constantFrom('local', 'docker', 'slurm', 'kubernetes'),
      devices: fc.array(fc.nat(3), { maxLength: 4 }),
    },
    { requiredKeys: [] },
  );
  const property = fc.property(values, (given) => {
    const { data: mine } = profile.safeParse(given);
    if (!mine) return;
    const resources = resolveResources({ profiles: [] }, { profiles: { mine }, default_profile: 'mine' });
    expect(new Set(placeOnFreeGpus(resources, new Set())).size).toBe(mine.gpus_per_node);
  });
  fc.assert(property, cases(1000));
});
