import type { Tool } from './tool'

export const find: Tool<'find'> = async ({ pattern }, context) =>
  (await import('./search')).search(context, {
    args: ['--files'],
    glob: pattern,
    limit: 1000,
    nouns: ['file', 'files'],
    separator: '\0',
    countsWithheld: true,
  })
