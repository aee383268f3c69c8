/** A copy that notes which of its keys are read. It has getters, as a proxy could not be cloned. */
export function watched<Value extends object>(value: Value, label: string, reads: Set<string>): Value {
  const values = { ...value } as Record<string, unknown>;
  const accessors = Object.keys(values).map((key): [string, PropertyDescriptor] => [
    key,
    {
      enumerable: true,
      configurable: true,
      get: () => reads.add(`${label}.${key}`) && values[key],
      set: (given) => Object.assign(values, { [key]: given }),
    },
  ]);
  return Object.defineProperties({}, Object.fromEntries(accessors)) as Value;
}
