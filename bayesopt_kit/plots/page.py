"""The report's frame. Its policy lets a browser run no script and fetch nothing."""

from string import Template

PAGE = Template("""\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>$title</title>
<style>
body {
  max-width: 62rem; margin: 2.5rem auto; padding: 0 1.25rem; overflow-wrap: anywhere;
  font: 16px/1.5 system-ui, sans-serif; color: #222831; background: #fff;
}
h1 { margin: 0; font-size: 1.9rem; }
h2 { margin: 2.2rem 0 .5rem; font-size: 1.25rem; border-bottom: 1px solid #dde1e6; }
section { break-inside: avoid; }
img { display: block; max-width: 100%; margin: .75rem auto; }
.caption { margin: .25rem 0; color: #59616b; }
.advice {
  margin-top: 1.25rem; padding: .3rem 1.2rem; border-left: 4px solid #0072b2; background: #f1f7fb;
}
.advice p { margin: .6rem 0; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .8rem; text-align: left; overflow-wrap: normal; }
th { border-bottom: 2px solid #dde1e6; }
tbody tr:nth-child(even) { background: #f5f6f8; }
</style>
</head>
<body>
<h1>$title</h1>
$body
</body>
</html>
""")
