"""The oracle: LiteRT's reference kernels."""

from ai_edge_litert.interpreter import Interpreter, OpResolverType


def litert_outputs(model, *inputs, kernels=OpResolverType.BUILTIN_REF):
    """The outputs of the .tflite file whose bytes are `model`."""
    interpreter = Interpreter(
        model_content=model, num_threads=1, experimental_op_resolver_type=kernels
    )
    interpreter.allocate_tensors()
    for details, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]


def reference_output(model, *inputs):
    (output,) = litert_outputs(model, *inputs)
    return output
