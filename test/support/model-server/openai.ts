import type { Dialect } from './types'

/** What Chat Completions and Responses have in common. */
export const openai: Pick<Dialect, 'basePath' | 'key' | 'errorBody'> = {
  basePath: '/v1',
  key: (headers) => headers.authorization?.match(/^Bearer (.+)/)?.[1],
  errorBody: ({ status, message, code }) => ({
    error: { message, type: status >= 500 ? 'server_error' : 'invalid_request_error', param: null, code: code ?? null },
  }),
}

export const isInstruction = (role: string) => role === 'system' || role === 'developer'

export const SERVER_ERROR = { code: 'server_error', message: 'The server had an error while processing your request.' }
