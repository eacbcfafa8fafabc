using System;
using System.Globalization;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using Throng;

// Prints the binding as this runtime sees it, for comparison with throng.h.
static class Description
{
    const BindingFlags Any = BindingFlags.Public | BindingFlags.NonPublic;

    public static void Print()
    {
        foreach (var type in typeof(Peer).Assembly.GetTypes().Where(t => t.Namespace == "Throng" && !t.IsNested))
        {
            foreach (var constant in type.GetFields(Any | BindingFlags.Static).Where(f => f.IsLiteral && f.FieldType != typeof(string)))
                Console.WriteLine($"constant {type.Name}.{constant.Name} {Convert.ToInt64(constant.GetRawConstantValue(), CultureInfo.InvariantCulture)}");
            foreach (var property in type.GetProperties())
                Console.WriteLine($"macro {property.Name}");
            foreach (var method in type.GetMethods().Where(m => m.Attributes.HasFlag(MethodAttributes.PinvokeImpl)))
                Console.WriteLine($"function {method.Name} {Passed(method.ReturnType)} {string.Join(" ", method.GetParameters().Select(p => Passed(p.ParameterType)))}");
            if (!type.IsValueType || type.IsEnum || type == typeof(PeerEvent)) continue;
            Console.WriteLine($"struct {Name(type)} {Size(type)}");
            foreach (var field in type.GetFields(Any | BindingFlags.Instance))
                Console.WriteLine($"member {Name(type)}.{field.Name} {Marshal.OffsetOf(type, field.Name)} {Size(field.FieldType)} {Kind(field.FieldType)}");
        }
    }

    static string Name(Type type) => type.Name.Replace("Native", "", StringComparison.Ordinal);

    static int Size(Type type) => Marshal.SizeOf(type.IsEnum ? Enum.GetUnderlyingType(type) : type);

    static string Kind(Type type) => type == typeof(double) ? "real" : "other";

    static string Passed(Type type) => type.IsPointer ? "pointer" : Kind(type) + Size(type);
}
