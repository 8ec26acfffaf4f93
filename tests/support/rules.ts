export const SQL_INJECTION = "/?id=1%27%20UNION%20SELECT%20password%20FROM%20users--";

export const under = (prefix) => `starts_with(http.request.uri.path, "${prefix}")`;

/** A rule in Cloudflare's shape. */
export const rule = (action, expression, action_parameters, rest = {}) => ({
  action,
  expression,
  ...(action_parameters && { action_parameters }),
  ...rest,
});
