import type { Variables } from './variables'
import type { Arg } from './words'

/** For builtins that store text in the variables named by their operands: their options that take a value. */
const STORING = new Map([
  ['read', /^-\w*[dinNptu]$/],
  ['mapfile', /^-\w*[dnOsuc]$/],
  ['readarray', /^-\w*[dnOsuc]$/],
])
const DECLARING = new Set(['declare', 'typeset', 'local', 'export', 'readonly'])
const REWIRING = new Set(['alias', 'hash', 'enable', 'shopt', 'compgen', 'complete', 'bind', 'fc', 'jobs'])

/** Tells `variables` what a builtin does to them. Returns a doubt if it can change what later words mean. */
export function noteBuiltin(name: string, args: Arg[], variables: Variables): string | undefined {
  const options = args.filter(({ value }) => /^[-+]/.test(value))
  const operands = args.filter(({ value }) => !/^[-+]/.test(value))
  const hasOption = (pattern: RegExp) => options.some(({ value, dynamic }) => dynamic || pattern.test(value))
  const doubt = `this use of ${name} can change what runs`
  const takesValue = STORING.get(name)

  if (takesValue) {
    if (hasOption(/^-\w*(C|a.)/) || args.some(({ splits }) => splits)) return doubt
    for (const arg of operands) {
      if (!takesValue.test(args[args.indexOf(arg) - 1]?.value ?? '')) variables.assign(arg.value)
    }
  } else if (DECLARING.has(name)) {
    if (hasOption(/[inaA]/) || args.some(({ splits }) => splits)) return doubt
    for (const { value } of operands) {
      const [, target = '', assigned] = /^(.*?)(?:\+?=(.*))?$/s.exec(value) ?? []
      // A quoted list is parsed again when the variable is an array.
      if (assigned?.startsWith('(')) return doubt
      variables.assign(target, assigned)
    }
  } else if (name === 'let') {
    for (const { value } of args) variables.arithmetic(value)
  } else if (name === 'unset') {
    for (const { value } of operands) variables.assign(value, '')
  } else if (name === 'getopts') {
    variables.assign(args[1]?.value ?? '')
  } else if (name === 'printf') {
    const [first, second] = args
    if (first?.dynamic && /^(-|$)/.test(first.head)) return doubt
    if (first?.value.startsWith('-v')) variables.assign(first.value.slice(2) || (second?.value ?? ''))
  } else if (name === 'test' || name === '[') {
    if (args.some((arg, index) => arg.splits || mayTestSubscript(arg, args[index + 1]))) return doubt
  } else if (name === 'wait') {
    if (hasOption(/p/)) return doubt
  } else if (name === 'set') {
    if (args.some(({ value, dynamic }) => dynamic || /^-\w*[kH]|^(keyword|hist\w+|posix)$/.test(value))) return doubt
  } else if (REWIRING.has(name) && args.length > 0) return doubt
  return undefined
}

function mayTestSubscript(operator: Arg, operand: Arg | undefined): boolean {
  return (operator.dynamic || operator.value === '-v') && !!operand && (operand.dynamic || operand.value.includes('['))
}
