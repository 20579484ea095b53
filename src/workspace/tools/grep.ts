import type { Tool } from './tool'

const FORMAT = ['--with-filename', '--line-number', '--no-heading', '--max-columns=500', '--max-columns-preview']

export const grep: Tool<'grep'> = async ({ pattern, glob }, context) =>
  (await import('./search')).search(context, {
    args: [...FORMAT, '--crlf', '--engine=auto', '--regexp', pattern],
    glob,
    limit: 200,
    nouns: ['match', 'matches'],
    separator: '\n',
    countsWithheld: false,
  })
