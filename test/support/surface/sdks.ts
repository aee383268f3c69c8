import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import ts from 'typescript';
import { INSTALL_ROOT } from '../../../src/installation/installation.ts';
import { type Entry, REQUIRED } from './surface.ts';

const SOURCE = join(INSTALL_ROOT, 'src');

export function pythonEntries(): Entry[] {
  const script = join(INSTALL_ROOT, 'test', 'fixtures', 'surface', 'sdk_surface.py');
  return JSON.parse(execFileSync('python3', [script, join(INSTALL_ROOT, 'python')], { encoding: 'utf8' }));
}

/** The exports, their members, their parameters, and the fields of what they take and give. */
export function javascriptEntries(): Entry[] {
  const index = join(SOURCE, 'sdk', 'index.ts');
  const { config } = ts.readConfigFile(join(INSTALL_ROOT, 'tsconfig.json'), ts.sys.readFile);
  const program = ts.createProgram(
    [index],
    ts.convertCompilerOptionsFromJson(config.compilerOptions, INSTALL_ROOT).options,
  );
  const checker = program.getTypeChecker();
  const module = checker.getSymbolAtLocation(program.getSourceFile(index) as ts.SourceFile) as ts.Symbol;

  function* ofType(path: string[], given: ts.Type, isInput: boolean, within: ts.Type[]): Generator<Entry> {
    const type = checker.getAwaitedType(given)?.getNonNullableType() ?? given;
    if (within.includes(type)) return;
    const seen = [...within, type];
    if (checker.isArrayType(type)) {
      for (const item of checker.getTypeArguments(type as ts.TypeReference)) yield* ofType(path, item, isInput, seen);
      return;
    }
    for (const signature of [...type.getCallSignatures(), ...type.getConstructSignatures()]) {
      if (!isPublic(signature.declaration)) continue;
      for (const [at, parameter] of signature.parameters.entries()) {
        const declaration = parameter.valueDeclaration as ts.ParameterDeclaration;
        const place = [...path, `(${at + 1})`];
        const isRequired = !checker.isOptionalParameter(declaration) && !declaration.dotDotDotToken;
        yield [place, [ts.isIdentifier(declaration.name) && parameter.name, isRequired && REQUIRED]];
        yield* ofType(place, checker.getTypeOfSymbol(parameter), true, seen);
      }
      yield* ofType([...path, 'gives'], signature.getReturnType(), false, seen);
    }
    for (const member of type.getProperties()) {
      const target = member.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(member) : member;
      if (/^(#|__)/.test(member.name) || !isPublic(target.declarations?.[0])) continue;
      yield [[...path, member.name], [isInput && !(member.flags & ts.SymbolFlags.Optional) && REQUIRED]];
      yield* ofType([...path, member.name], checker.getTypeOfSymbol(target), isInput, seen);
    }
  }

  return checker.getExportsOfModule(module).flatMap((alias): Entry[] => {
    const symbol = alias.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(alias) : alias;
    const path = ['javascript', alias.name];
    const type =
      symbol.flags & ts.SymbolFlags.Value ? checker.getTypeOfSymbol(symbol) : checker.getDeclaredTypeOfSymbol(symbol);
    return [[path, []], ...ofType(path, type, false, [])];
  });
}

/** Ours, and not private. */
function isPublic(declaration?: ts.Declaration): boolean {
  if (!declaration?.getSourceFile().fileName.startsWith(SOURCE)) return false;
  return !(ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.NonPublicAccessibilityModifier);
}
