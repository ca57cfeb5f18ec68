import { isSecretName, rememberSecret } from '../errors/redact.ts';
import { RivetError } from '../errors/rivet-error.ts';

/** Gives the value of `${name}`, or throws. */
export type Lookup = (name: string) => string;

const variableReference = /\$\{([^${}]*)\}/g;

/** Looks in the `--param` values, then in the environment. */
export function lookupIn(params: Readonly<Record<string, string>>): Lookup {
  return (name) => {
    if (name === '') return '';
    const value = ownValue(params, name) ?? ownValue(process.env, name);
    if (value === undefined) {
      const remedy = isVariableName(name)
        ? `\${${name}} is not set. Set the environment variable, or pass --param ${name}=VALUE.`
        : 'A ${…} reference does not name a variable that is set. Write ${NAME}; there is no syntax for defaults.';
      throw new RivetError('CONFIG_SECRET_UNSET', remedy);
    }
    if (value.includes('\0')) {
      throw new RivetError('CONFIG_VALUE_OUT_OF_RANGE', `The value of \${${name}} holds a NUL character. Remove it.`);
    }
    if (isSecretName(name)) rememberSecret(value);
    return value;
  };
}

/** One pass: a reference inside a value stays text. */
export function substitute(text: string, lookup: Lookup): string {
  return text.replace(variableReference, (_, name: string) => lookup(name));
}

/** The text that `substitute` turns back into this one: an empty reference parts each `$` from its brace. */
export function escapeVariables(text: string): string {
  return text.replace(variableReference, (reference) => `$\${}${reference.slice(1)}`);
}

/** As `readVariable`, and the value is masked in messages from then on. */
export function readSecret(variable: string, options: { allowEmpty?: boolean } = {}): string {
  const value = readVariable(variable, options);
  rememberSecret(value);
  return value;
}

/** The value of the environment variable that a `*_env` key names. */
export function readVariable(variable: string, options: { allowEmpty?: boolean } = {}): string {
  const value = ownValue(process.env, variable);
  if (value === undefined || (value === '' && !options.allowEmpty)) {
    const message = isVariableName(variable)
      ? `The environment variable ${variable} is ${value === undefined ? 'not set' : 'empty'}. Set it and run again.`
      : 'A key ending in _env must hold the name of an environment variable, not its value.';
    throw new RivetError('CONFIG_SECRET_UNSET', message);
  }
  return value;
}

/** Anything else may be a secret written in the wrong place, so it is never shown. */
function isVariableName(name: string): boolean {
  return /^[A-Za-z_]\w*$/.test(name);
}

function ownValue(values: Readonly<Record<string, string | undefined>>, name: string): string | undefined {
  return Object.hasOwn(values, name) ? values[name] : undefined;
}
