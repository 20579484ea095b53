// A provider's own count of tokens, read from its response as its documentation says. It shares no code with what it checks.

/** For each API: how its path ends, the field that holds the count, and what that means. `input` leaves out the cache. */
const APIS = [
  {
    path: /\/messages$/,
    find: (event) => event.message?.usage ?? event.usage,
    read: (usage) => ({
      input: usage.input_tokens,
      output: usage.output_tokens,
      cacheRead: usage.cache_read_input_tokens ?? 0,
      cacheWrite: usage.cache_creation_input_tokens ?? 0,
    }),
  },
  {
    path: /\/responses$/,
    find: (event) => event.response?.usage,
    read: (usage) => split(usage.input_tokens, usage.output_tokens, usage.input_tokens_details),
  },
  {
    path: /\/chat\/completions$/,
    find: (event) => event.usage,
    read: (usage) => split(usage.prompt_tokens, usage.completion_tokens, usage.prompt_tokens_details),
  },
  {
    path: /:streamGenerateContent$/,
    find: (event) => event.usageMetadata,
    read: ({ promptTokenCount, candidatesTokenCount = 0, thoughtsTokenCount = 0, cachedContentTokenCount }) =>
      split(promptTokenCount, candidatesTokenCount + thoughtsTokenCount, { cached_tokens: cachedContentTokenCount }),
  },
]

function split(prompt, output, details) {
  const [cacheRead, cacheWrite] = [details?.cached_tokens ?? 0, details?.cache_write_tokens ?? 0]
  return { input: prompt - cacheRead - cacheWrite, output, cacheRead, cacheWrite }
}

/** Null if the response has no count. Counts in a stream are cumulative, so the last of each holds. */
export function reportedUsage(path, response) {
  const { find, read } = APIS.find((api) => api.path.test(path))
  const events = response.startsWith('{') ? [response] : (response.match(/(?<=^data: ?)\{.*(?=\r?\n)/gm) ?? [])
  const counts = events.flatMap((event) => Object.entries(find(JSON.parse(event)) ?? {}))
  return counts.length > 0 ? read(Object.fromEntries(counts.filter(([, value]) => value !== null))) : null
}
