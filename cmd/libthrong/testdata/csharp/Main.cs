using System;
using System.Globalization;

switch (args[0])
{
    case "describe": Description.Print(); break;
    case "api": await Api.Run(url: args[1], silentUrl: args[2]); break;
    case "soak": Soak.Run(url: args[1], TimeSpan.FromSeconds(double.Parse(args[2], CultureInfo.InvariantCulture))); break;
    default: throw new ArgumentException($"no such test: {args[0]}");
}
