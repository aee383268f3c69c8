import { expect, test } from 'vitest';
import { findRecipe } from '../../recipes/catalog/catalog.ts';
import { resolveConfig } from '../../recipes/config.ts';
import { readAxis } from './grid.ts';

const config = 'train: ./run.sh\nlabel: a\n';
const resolved = (set: string[]) => resolveConfig(findRecipe('custom/custom'), { experiment: 'e', config, set });

test.for<[string, unknown[]]>([
  ['label=1e-5, 2,true,x', [1e-5, 2, true, 'x']],
  ['label=[1,2],{a: 1}', [[1, 2], { a: 1 }]],
  ['label="True","~","1","a,b"', ['True', '~', '1', 'a,b']],
  ['train="./run.sh a,b",./run.sh c', ['./run.sh a,b', './run.sh c']],
])('%s gives its runs %j', ([text, expected]) => {
  const { key, values } = readAxis(text, resolved);
  expect(values.map((value) => resolved([`${key}=${value}`]).values[key])).toEqual(expected);
});

test.for(['label', 'label=', '=1', 'label=a,,b', 'label=[1,2', 'label=1],[2'])('%s is refused', (text) => {
  expect(() => readAxis(text, resolved)).toThrow('write key=a,b');
});
