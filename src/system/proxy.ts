/** The person's proxy settings, in the form that Node takes. Empty if they have none. */
export function proxyVariables(env: NodeJS.ProcessEnv): Record<string, string> {
  const proxies = Object.entries(env).flatMap(([name, value]) =>
    // Other programs accept a proxy given as `host:port`. Node would not start.
    value && /^https?_proxy$/i.test(name) ? [[name, value.includes('://') ? value : `http://${value}`]] : [],
  )
  if (!proxies.length) return {}
  // A proxy cannot reach a server on this machine.
  const direct = [env.no_proxy ?? env.NO_PROXY, 'localhost,127.0.0.1,[::1]'].filter(Boolean).join()
  return { ...Object.fromEntries(proxies), no_proxy: direct.startsWith('*,') ? '*' : direct }
}

/** Sends this process's own requests, such as for tokens and to MCP servers, the way that a model request goes. */
export function followProxy(env: NodeJS.ProcessEnv): void {
  const variables = proxyVariables(env)
  if (variables.no_proxy) process.getBuiltinModule('node:http').setGlobalProxyFromEnv(variables)
}
