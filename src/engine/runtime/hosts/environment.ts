const NEEDED =
  /^(PATH|HOME|TMPDIR|TEMP|TMP|TZ|LANG|LC_\w+|LD_LIBRARY_PATH|XDG_CONFIG_HOME|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_(EXTRA_CA_CERTS|USE_SYSTEM_CA)|USERPROFILE|SYSTEMROOT|PROGRAMFILES|LOCALAPPDATA)$/i

/** What a host inherits. Keys reach it only inside the request that needs them. */
export function hostEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const needed = Object.entries(env).flatMap(([name, value]) =>
    value && NEEDED.test(name) ? [[name, /^https?_proxy$/i.test(name) ? withScheme(value) : value]] : [],
  )
  // A proxy cannot reach a model server on this machine.
  const direct = [env.no_proxy ?? env.NO_PROXY, 'localhost,127.0.0.1,[::1]'].filter(Boolean).join()
  return {
    ...Object.fromEntries(needed),
    ELECTRON_RUN_AS_NODE: '1',
    NODE_USE_ENV_PROXY: '1',
    no_proxy: direct.startsWith('*,') ? '*' : direct,
  }
}

/** Other programs accept a proxy given as `host:port`. Node would not start. */
function withScheme(proxy: string): string {
  return proxy.includes('://') ? proxy : `http://${proxy}`
}
